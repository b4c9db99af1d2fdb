"""`tellframe serve`: a local app for people who check videos and photographs."""
