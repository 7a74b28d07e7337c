package posture

import (
	"cmp"
	"net/url"
	"runtime"
	"strconv"

	"anteroom/config"
	"anteroom/service/api"
	"anteroom/service/internal/host/confine"
)

// Confinable says what [Confine] would achieve on this kernel, and changes nothing. It
// returns config.Faults if confinement is required but unavailable.
func Confinable(cfg *config.Config) (api.Confinement, error) {
	abi, err := confine.ABI()
	return confinement(cfg.Confinement, abi, err == nil)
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
func Confine(cfg *config.Config) (api.Confinement, error) {
	c, err := Confinable(cfg)
	if c.State != api.Available {
		return c, err
	}
	return c, confine.Apply(needs(cfg))
}

func needs(cfg *config.Config) confine.Needs {
	n := confine.Needs{DataRoot: cfg.DataRoot}
	if cfg.TLSCertFile != "" {
		n.Renewed = []string{cfg.TLSCertFile, cfg.TLSKeyFile}
	}
	if cfg.OIDC != nil {
		// The issuer may name endpoints on other hosts, which are only known later.
		issuer, _ := url.Parse(cfg.OIDC.Issuer) // config has checked it
		n.Ports = append(n.Ports, port(issuer), port(&url.URL{Scheme: issuer.Scheme}))
	}
	for _, remote := range remotes(cfg) {
		n.Ports = append(n.Ports, port(remote.URL))
		if remote.GitHubApp != nil {
			n.Ports = append(n.Ports, port(remote.GitHubApp.APIURL))
		}
	}
	return n
}

var defaultPorts = map[string]string{"https": "443", "http": "80", "ssh": "22"}

func port(address *url.URL) uint16 {
	number, _ := strconv.ParseUint(cmp.Or(address.Port(), defaultPorts[address.Scheme]), 10, 16) // config has checked it
	return uint16(number)
}
