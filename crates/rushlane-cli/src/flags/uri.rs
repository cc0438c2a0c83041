//! The flag that names a MongoDB deployment.

#[derive(clap::Args)]
pub struct UriFlag {
    /// The MongoDB deployment
    #[arg(
        long,
        env = "RUSHLANE_URI",
        hide_env_values = true,
        default_value = "mongodb://127.0.0.1:27017"
    )]
    pub uri: String,
}
