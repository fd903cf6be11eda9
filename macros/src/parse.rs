//! This module parses both spellings of a launch into one [`Launch`]: `kernel<<<..>>>(arguments)`,
//! and `kernel(arguments), option = ..`.

use crate::classify::{spread, ungrouped};
use crate::labels::{self, Label};
use crate::options::{Kind, Name};
use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Error, Expr, Ident, Result, Token, parse_quote_spanned};

const USAGE: &str = "expected `kernel<<<grid, block, shared, stream>>>(arguments)`, or \
    `kernel(arguments), stream = .., grid = .., block = ..`";

pub struct Launch {
    pub kernel: Expr,
    /// The arguments, without their labels.
    pub arguments: Vec<Expr>,
    pub labels: Vec<Label>,
    /// The `list` of `..list`, which stands in place of all arguments.
    pub list: Option<Expr>,
    /// The span of the parentheses around the arguments.
    pub call_span: Span,
    /// The options in the order in which they were written, which is also their order of
    /// evaluation.
    pub options: Vec<(Name, Expr)>,
}

impl Launch {
    pub fn option(&self, name: Name) -> Option<&Expr> {
        self.options.iter().find(|(given, _)| *given == name).map(|(_, value)| value)
    }
}

/// A launch as it was written, before the names of its options are validated.
struct Written {
    kernel: Expr,
    arguments: Vec<Expr>,
    call_span: Span,
    options: Vec<(Ident, Expr)>,
}

pub fn launch(tokens: &[TokenTree]) -> Result<Launch> {
    refuse_template_arguments(tokens)?;
    let written = match find_chevrons(tokens) {
        Some(at) => with_chevrons(&tokens[..at], &tokens[at], &tokens[at + 3..])?,
        None => as_call.parse2(stream(tokens))?,
    };
    validate(written)
}

/// Returns the index of the `<<<` that follows the kernel, if one comes before any named option.
fn find_chevrons(tokens: &[TokenTree]) -> Option<usize> {
    let is_option = |three: &[TokenTree]| is_punct(&three[0], ',') && is_punct(&three[2], '=');
    let head = &tokens[..tokens.windows(3).position(is_option).unwrap_or(tokens.len())];
    (1..head.len()).find(|&at| starts_with_chevrons(&head[at..], '<'))
}

/// Returns whether the tokens start with three of `sign`, as `<<<` and `>>>` do.
pub fn starts_with_chevrons(tokens: &[TokenTree], sign: char) -> bool {
    tokens.get(..3).is_some_and(|three| three.iter().all(|token| is_punct(token, sign)))
}

/// Refuses `kernel<float>` and `kernel::<float>`, which a C++ programmer may write for an instance
/// of a template. The error gives the name that the bindings have for that instance.
fn refuse_template_arguments(tokens: &[TokenTree]) -> Result<()> {
    let in_path = |token: &&TokenTree| matches!(token, TokenTree::Ident(_)) || is_punct(token, ':');
    let (path, rest) = tokens.split_at(tokens.iter().take_while(in_path).count());
    let Some(name) = path.iter().rfind(|token| !is_punct(token, ':')) else { return Ok(()) };
    let Some(end) = closing_angle_bracket(rest) else { return Ok(()) };
    // These are not template arguments: empty brackets, the `<<` that starts the launch's chevrons,
    // and the generic arguments of a Rust type, which `::` follows.
    if end < 2
        || is_punct(&rest[1], '<')
        || rest.get(end + 1).is_some_and(|next| is_punct(next, ':'))
    {
        return Ok(());
    }
    let arguments = stream(&rest[1..end]).to_string().replace(" ,", ",");
    let spelled = arguments.replace('*', " ptr ").replace("- ", "-").replace('-', "neg");
    let words = spelled
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .map(|word| word.trim_matches('_'));
    let suffix: String =
        words.filter(|word| !word.is_empty()).flat_map(|word| ["_", word]).collect();
    let message = format!(
        "each instance of a template is a constant of its own: write `{name}{suffix}`, and unless the \
         file instantiates it, add `.instantiate(\"{name}<{arguments}>\")` to the build script"
    );
    Err(Error::new_spanned(stream(&rest[..=end]), message))
}

/// Returns the index of the `>` that closes a leading `<`, or 0 if the first token is not an angle
/// bracket.
fn closing_angle_bracket(tokens: &[TokenTree]) -> Option<usize> {
    let mut depth = 0;
    for (index, token) in tokens.iter().enumerate() {
        depth += i32::from(is_punct(token, '<')) - i32::from(is_punct(token, '>'));
        if depth == 0 {
            return Some(index);
        }
    }
    None
}

pub fn is_punct(token: &TokenTree, expected: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == expected)
}

fn stream(tokens: &[TokenTree]) -> TokenStream {
    tokens.iter().cloned().collect()
}

fn expressions(tokens: TokenStream) -> Result<Vec<Expr>> {
    Ok(Punctuated::<Expr, Token![,]>::parse_terminated.parse2(tokens)?.into_iter().collect())
}

/// Parses `kernel<<<..>>>(arguments), options`. `opening` is the first `<`, and `rest` follows the
/// `<<<`.
fn with_chevrons(kernel: &[TokenTree], opening: &TokenTree, rest: &[TokenTree]) -> Result<Written> {
    let mut outcome =
        Err(Error::new(opening.span(), "this `<<<` needs a `>>>(arguments)` after it"));
    // A `>>>(` may also end a turbofish inside the chevrons. The one that closes them is the first
    // for which everything before it parses.
    for (end, window) in rest.windows(4).enumerate() {
        let TokenTree::Group(call) = &window[3] else { continue };
        if call.delimiter() == Delimiter::Parenthesis && starts_with_chevrons(window, '>') {
            outcome =
                expressions(stream(&rest[..end])).map(|values| (values, call, &rest[end + 4..]));
            if outcome.is_ok() {
                break;
            }
        }
    }
    let (values, call, tail) = outcome?;
    if let Some(extra) = values.get(Name::IN_CHEVRONS.len()) {
        return Err(Error::new_spanned(
            extra,
            "`<<< >>>` takes grid, block, shared and stream; other options follow the arguments, by name",
        ));
    }
    let names = Name::IN_CHEVRONS.map(|name| Ident::new(name.as_str(), opening.span()));
    let named = named_options.parse2(stream(tail))?;
    // An unknown option may be a misspelt `stream`. It gets an error of its own, so the error below
    // is not given as well.
    let may_name_a_stream = named
        .iter()
        .any(|(word, _)| matches!(Name::parse(&word.to_string()), None | Some(Name::Stream)));
    if let [_, _, third] = &values[..]
        && !may_name_a_stream
    {
        return Err(Error::new_spanned(
            third,
            "the third value is the dynamic shared memory, and the stream comes fourth: write `<<<grid, block, 0, &stream>>>`",
        ));
    }
    let options = names.into_iter().zip(values).chain(named).collect();
    Ok(Written {
        kernel: syn::parse2(stream(kernel))?,
        arguments: expressions(call.stream())?,
        call_span: call.span(),
        options,
    })
}

/// Parses `kernel(arguments), options`.
fn as_call(input: ParseStream) -> Result<Written> {
    if input.is_empty() {
        return Err(input.error(USAGE));
    }
    let head: Expr = input.parse()?;
    let (kernel, arguments, parentheses) = match ungrouped(&head).clone() {
        Expr::Call(call) => (*call.func, call.args, call.paren_token),
        // `self.kernel(..)` parses as a method call, but means a kernel in a field.
        Expr::MethodCall(call) if call.turbofish.is_none() => {
            let field = syn::ExprField {
                attrs: call.attrs,
                base: call.receiver,
                dot_token: call.dot_token,
                member: call.method.into(),
            };
            (field.into(), call.args, call.paren_token)
        }
        other => return Err(Error::new_spanned(other, USAGE)),
    };
    Ok(Written {
        kernel,
        arguments: arguments.into_iter().collect(),
        call_span: parentheses.span.join(),
        options: named_options(input)?,
    })
}

fn named_options(input: ParseStream) -> Result<Vec<(Ident, Expr)>> {
    let mut options = Vec::new();
    while !input.is_empty() {
        input.parse::<Token![,]>()?;
        if input.is_empty() {
            break;
        }
        let name: Ident = input.parse().map_err(|error| {
            Error::new(error.span(), "expected an option, such as `block = 256`")
        })?;
        let value = if input.parse::<Option<Token![=]>>()?.is_some() {
            input.parse()?
        } else if Name::parse(&name.to_string()).map(Name::kind) == Some(Kind::Switch) {
            parse_quote_spanned!(name.span()=> true)
        } else {
            return Err(Error::new(name.span(), format!("expected `{name} = ..`")));
        };
        options.push((name, value));
    }
    Ok(options)
}

/// Checks the options and arguments of a launch, and reports all their mistakes at once.
fn validate(Written { kernel, arguments: written, call_span, options }: Written) -> Result<Launch> {
    let mut mistakes = Vec::new();
    let (mut arguments, mut labels) = (Vec::new(), Vec::new());
    for (index, argument) in written.into_iter().enumerate() {
        match labels::split(index, argument) {
            Ok((Some(label), value)) if spread(&value).is_some() => {
                let message = "`..list` stands for all arguments, so it takes no label";
                mistakes.push(Error::new(label.span, message));
            }
            Ok((label, value)) => {
                labels.extend(label);
                arguments.push(value);
            }
            Err(mistake) => mistakes.push(mistake),
        }
    }
    let list = arguments.iter().find_map(spread).cloned();
    if let Some(list) = &list
        && arguments.len() > 1
    {
        mistakes.push(Error::new_spanned(
            list,
            "`..list` stands for all arguments; push the others onto the list",
        ));
    }
    let mut launch = Launch { kernel, arguments, labels, list, call_span, options: Vec::new() };
    let mut has_unknown = false;
    for (word, value) in options {
        let Some(name) = Name::parse(&word.to_string()) else {
            has_unknown = true;
            let all = Name::ALL.map(Name::as_str).join(", ");
            mistakes.push(Error::new(
                word.span(),
                format!("`{word}` is not an option; there are {all}"),
            ));
            continue;
        };
        if launch.option(name).is_some() {
            mistakes.push(Error::new(word.span(), format!("`{name}` is given twice")));
        } else if name.kind() == Kind::Shape
            && let Expr::Tuple(tuple) = ungrouped(&value)
            && !(2..=3).contains(&tuple.elems.len())
        {
            mistakes.push(Error::new_spanned(
                &value,
                "a shape is an integer, or a tuple of two or three",
            ));
        }
        launch.options.push((name, value));
    }

    let (grid, total) = (launch.option(Name::Grid), launch.option(Name::TotalThreads));
    if let (Some(_), Some(total)) = (grid, total) {
        mistakes.push(Error::new_spanned(
            total,
            "give `grid` or `total_threads`, not both: the grid is derived from `total_threads`",
        ));
    }
    for (given, wanted) in [
        (launch.option(Name::Stream), "`stream = &stream`"),
        (grid.or(total), "`grid = ..` or `total_threads = ..`"),
        (launch.option(Name::Block), "`block = ..`"),
    ] {
        // An unknown option is probably a misspelling of the missing one. It already has an error,
        // so no second one is given.
        if given.is_none() && !has_unknown {
            mistakes.push(Error::new(
                call_span,
                format!("this launch needs {wanted} after its arguments"),
            ));
        }
    }

    let mut mistakes = mistakes.into_iter();
    let Some(mut all) = mistakes.next() else { return Ok(launch) };
    all.extend(mistakes);
    Err(all)
}
