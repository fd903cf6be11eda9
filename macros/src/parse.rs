//! Both spellings of a launch, read into one value.

use crate::classify::ungrouped;
use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Error, Expr, Ident, Result, Token, parse_quote_spanned};

const OPTIONS: [&str; 9] = [
    "grid",
    "block",
    "shared",
    "stream",
    "total_threads",
    "cluster",
    "cooperative",
    "pdl",
    "min_arch",
];
const USAGE: &str = "expected `kernel<<<grid, block, shared, stream>>>(arguments)`, or \
    `kernel(arguments), stream = .., grid = .., block = ..`";

pub struct Launch {
    pub kernel: Expr,
    pub arguments: Vec<Expr>,
    /// The parentheses around the arguments.
    pub call_span: Span,
    /// In the order in which they were written, which is the order in which they are evaluated.
    pub options: Vec<(Ident, Expr)>,
}

impl Launch {
    pub fn option(&self, name: &str) -> Option<&Expr> {
        self.options.iter().find(|(given, _)| given == name).map(|(_, value)| value)
    }
}

pub fn launch(tokens: Vec<TokenTree>) -> Result<Launch> {
    let is_option = |three: &[TokenTree]| is_punct(&three[0], ',') && is_punct(&three[2], '=');
    let head = &tokens[..tokens.windows(3).position(is_option).unwrap_or(tokens.len())];
    let opening =
        head.windows(3).skip(1).position(|three| three.iter().all(|token| is_punct(token, '<')));
    let launch = match opening {
        Some(before) => {
            with_chevrons(&tokens[..=before], &tokens[before + 1], &tokens[before + 4..])?
        }
        None => as_call.parse2(tokens.into_iter().collect())?,
    };
    let mut mistakes = mistakes(&launch).into_iter();
    match mistakes.next() {
        None => Ok(launch),
        Some(mut first) => {
            first.extend(mistakes);
            Err(first)
        }
    }
}

fn is_punct(token: &TokenTree, expected: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == expected)
}

fn stream(tokens: &[TokenTree]) -> TokenStream {
    tokens.iter().cloned().collect()
}

fn expressions(tokens: TokenStream) -> Result<Vec<Expr>> {
    Ok(Punctuated::<Expr, Token![,]>::parse_terminated.parse2(tokens)?.into_iter().collect())
}

fn with_chevrons(kernel: &[TokenTree], opening: &TokenTree, rest: &[TokenTree]) -> Result<Launch> {
    let mut outcome =
        Err(Error::new(opening.span(), "this `<<<` needs a `>>>(arguments)` after it"));
    // A `>>>(` may also end a turbofish, so the first at which all before it parses is the one.
    for (end, window) in rest.windows(4).enumerate() {
        let TokenTree::Group(call) = &window[3] else { continue };
        if call.delimiter() == Delimiter::Parenthesis
            && window[..3].iter().all(|token| is_punct(token, '>'))
        {
            outcome =
                expressions(stream(&rest[..end])).map(|values| (values, call, &rest[end + 4..]));
            if outcome.is_ok() {
                break;
            }
        }
    }
    let (values, call, tail) = outcome?;
    if let Some(extra) = values.get(4) {
        return Err(Error::new_spanned(
            extra,
            "`<<< >>>` takes grid, block, shared and stream; other options follow the arguments, by name",
        ));
    }
    let mut options: Vec<_> =
        OPTIONS.iter().map(|name| Ident::new(name, opening.span())).zip(values).collect();
    options.extend(named_options.parse2(stream(tail))?);
    Ok(Launch {
        kernel: syn::parse2(stream(kernel))?,
        arguments: expressions(call.stream())?,
        call_span: call.span(),
        options,
    })
}

fn as_call(input: ParseStream) -> Result<Launch> {
    if input.is_empty() {
        return Err(input.error(USAGE));
    }
    let head: Expr = input.parse()?;
    let (kernel, arguments, parentheses) = match ungrouped(&head).clone() {
        Expr::Call(call) => (*call.func, call.args, call.paren_token),
        // `self.kernel(..)`: a kernel in a field.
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
    Ok(Launch {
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
        } else if name == "cooperative" || name == "pdl" {
            parse_quote_spanned!(name.span()=> true)
        } else {
            return Err(Error::new(name.span(), format!("expected `{name} = ..`")));
        };
        options.push((name, value));
    }
    Ok(options)
}

fn mistakes(launch: &Launch) -> Vec<Error> {
    let mut mistakes = Vec::new();
    let mut has_unknown = false;
    for (index, (name, value)) in launch.options.iter().enumerate() {
        let is_shape =
            ["grid", "total_threads", "block", "cluster"].iter().any(|shape| name == shape);
        if !OPTIONS.iter().any(|known| name == known) {
            has_unknown = true;
            mistakes.push(Error::new(
                name.span(),
                format!("`{name}` is not an option; there are {}", OPTIONS.join(", ")),
            ));
        } else if launch.options[..index].iter().any(|(earlier, _)| earlier == name) {
            mistakes.push(Error::new(name.span(), format!("`{name}` is given twice")));
        } else if is_shape
            && matches!(ungrouped(value), Expr::Tuple(tuple) if !(2..=3).contains(&tuple.elems.len()))
        {
            mistakes.push(Error::new_spanned(
                value,
                "a shape is an integer, or a tuple of two or three",
            ));
        }
    }
    if let (Some(_), Some(total)) = (launch.option("grid"), launch.option("total_threads")) {
        mistakes.push(Error::new_spanned(
            total,
            "give `grid` or `total_threads`, not both: the grid is derived from `total_threads`",
        ));
    }
    let required = [
        (launch.option("stream"), "`stream = &stream`"),
        (
            launch.option("grid").or(launch.option("total_threads")),
            "`grid = ..` or `total_threads = ..`",
        ),
        (launch.option("block"), "`block = ..`"),
    ];
    // A misspelt option is one mistake, not also a missing one.
    for (_, wanted) in required.iter().filter(|(given, _)| given.is_none() && !has_unknown) {
        mistakes.push(Error::new(
            launch.call_span,
            format!("this launch needs {wanted} after its arguments"),
        ));
    }
    mistakes
}
