package posture

import (
	"runtime"

	"anteroom/config"
	"anteroom/service/api"
	"anteroom/service/internal/host/confine"
)

// Confinable says what [Confine] would achieve on this kernel, and changes nothing. It
// returns config.Faults if confinement is required but unavailable.
func Confinable(cfg *config.Config) (Reach, error) {
	abi, err := confine.ABI()
	c, err := confinement(cfg.Confinement, abi, err == nil)
	return reachOf(cfg, c), err
}

func confinement(mode config.Confinement, abi int, available bool) (api.Confinement, error) {
	if available {
		return api.Confinement{Mode: string(mode), State: api.Available, ABI: abi}, nil
	}
	c := api.Confinement{Mode: string(mode), State: api.Unavailable, Reason: api.ReasonNoLandlock}
	if runtime.GOOS != "linux" {
		c.Reason = api.ReasonUnsupportedPlatform
	}
	if mode == config.ConfinementRequired {
		return c, config.Faults{{
			Where:   "ANTEROOM_CONFINEMENT",
			Problem: "is required, but unavailable. " + c.Reason.Explain() + " Or set it to best-effort, to run without",
		}}
	}
	return c, nil
}

// Confine holds the process to what cfg names, for good. The data root must
// exist. Where the kernel has Landlock, a failure to apply it is an error in
// either mode.
func Confine(cfg *config.Config) (Reach, error) {
	r, err := Confinable(cfg)
	if r.State != api.Available {
		return r, err
	}
	return r, confine.Apply(r.needs)
}
