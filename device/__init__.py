"""What runs on the door. Never imports enroll_tool."""
