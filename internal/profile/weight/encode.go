package weight

import "fmt"

// MarshalBinary lets a share travel with the merge that it describes.
func (s Share) MarshalBinary() ([]byte, error) {
	return fmt.Appendln(nil, s.Largest, s.units, s.inputs, s.fades), nil
}

// UnmarshalBinary undoes [Share.MarshalBinary].
func (s *Share) UnmarshalBinary(data []byte) error {
	_, err := fmt.Sscanln(string(data), &s.Largest, &s.units, &s.inputs, &s.fades)
	return err
}
