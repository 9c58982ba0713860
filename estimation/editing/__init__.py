"""Writing a model of one's own: templates, the form and TOML as text, and checks on the result."""
