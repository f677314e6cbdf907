"""Which release of Lipgate this is. Stored documents and the link's greeting name it."""

RELEASE = "0.2.0"
