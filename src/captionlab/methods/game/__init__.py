"""The Metropolis-Hastings Captioning Game: one loop, with a proposer, a judge and a learner as its parts."""
