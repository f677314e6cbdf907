"""`lipgate console`: the site in a browser, as a thin face on `admin`."""
