"""One file in, frames and a waveform out. Nothing here imports torch."""
