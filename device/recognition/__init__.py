"""An attempt from first motion to verdict, for the door and the laptop alike."""
