"""What the app and the lab's pages share: the server, and who may use it."""
