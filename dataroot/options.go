package dataroot

// Option changes how Open or Restore works.
type Option func(*settings)

type settings struct {
	mapBytes int
}

func newSettings(options []Option) *settings {
	s := &settings{mapBytes: defaultMapBytes}
	for _, option := range options {
		option(s)
	}
	return s
}
