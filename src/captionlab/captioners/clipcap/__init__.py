"""The game paper's agent: ProbVLM adapters and a ClipCap decoder over a frozen CLIP."""
