"""How everything stored or sent is encoded, versioned and upgraded."""
