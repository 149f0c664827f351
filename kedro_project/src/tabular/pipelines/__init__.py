"""Each package here has a `create_pipeline()`, and joins the default pipeline by itself."""
