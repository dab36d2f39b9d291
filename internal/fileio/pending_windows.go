package fileio

func newPending(path string) (pending, error) { return newPlainPending(path) }
