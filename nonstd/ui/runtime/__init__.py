"""The dashboard's runtime: the server, authentication, sessions, workspaces and background jobs."""
