"""The report's sections. Each module here is one, and defines a `SECTION`.

Its template is `templates/sections/NAME.html`, which is given what the section's function returns.
"""
