"""The Metropolis-Hastings Captioning Game (Matsui et al.)."""
