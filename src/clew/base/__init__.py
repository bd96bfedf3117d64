"""What any part of clew may use: text, files, processes, secrets, settings, events and errors."""
