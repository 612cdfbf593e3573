"""For teachers: the gradebook, the browser lesson and the KWIK exercises."""
