package projection

import "io"

// Through hands an answer's body to hold, and sends what it reads from there instead.
func (r Response) Through(hold func([]byte) (io.Reader, error)) (Response, error) {
	if r.stream != nil || r.delegate != nil {
		return r, nil
	}
	_, err := hold(r.body)
	return r, err
}
