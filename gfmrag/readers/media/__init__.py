"""Pictures, sound and video, with their captions and subtitles."""
