"""Small problems of the form "smooth finite sum + penalty", for trying the optimizers away from images."""
