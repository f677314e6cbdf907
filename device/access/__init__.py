"""Who may come in, and when. Pure: it is handed the time, and touches no pin, file or clock."""
