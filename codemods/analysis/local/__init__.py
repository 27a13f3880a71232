"""Questions about one function or file: syntax, scopes, control flow, reaching definitions and guards."""
