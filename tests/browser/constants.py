"""Values that several browser test modules use."""

ADD_TO_REPORT = "Add this answer to the report"
# Markdown, LaTeX and HTML, which must be displayed literally.
MARKUP = "**x** $a$ <b>z</b> ![i](i.png)"
# If this is rendered, the browser requests another host, which `open_session` detects.
REMOTE_IMAGE_MARKUP = "**x** $a$ <b>z</b> ![i](http://127.0.0.1:9/i.png)"
# Avoids scrolling, which closes an open list of options.
TALL_VIEWPORT = {"width": 1366, "height": 1600}
