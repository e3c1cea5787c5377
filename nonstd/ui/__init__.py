"""The dashboard: its runtime, its shared components, and a module or package for each page."""
