"""Where the new GradScaler is made, and what it is called."""
