"""The script for AppTest. app.py only defines the app, and does not call `main`."""

from app import main

main()
