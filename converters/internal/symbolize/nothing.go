package symbolize

import "errors"

// GivesNothing reports whether an error says only that a sound binary has no count to put in a profile.
func GivesNothing(err error) bool {
	_, nothing := errors.AsType[nothingError](err)
	return nothing
}
