"""The lesson: one HTML file in which a student plays games, simulates them and trains a learner."""
