package fileio

func newReplacement(directory, path string) (replacement, error) {
	return newPlainReplacement(directory, path)
}
