//! Stands in for `vswhere.exe`, through which rustc and the `cc` crate find Visual Studio.

fn main() {
    println!("installationName: VisualStudio/17.14.0");
    println!("installationPath: {}", env!("VISUAL_STUDIO"));
    println!("installationVersion: 17.14.0");
}
