"""The site: settings, URLs, servers, sign-in and the map."""
