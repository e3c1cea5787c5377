"""The Home page: an introduction, the examples and the first upload."""

from nonstd.ui import home

home.show_heading()
if home.has_user_texts():
    home.show_upload_section()
    home.show_example_cards()
    home.show_live_scan()
else:
    home.show_live_scan()
    home.show_example_cards()
    home.show_upload_section()
