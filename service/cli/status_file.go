package cli

import (
	"context"
	"strings"

	"anteroom/service/api"
)

const anotherCopy = "The file here differs from what is running, but the service reads another copy, such as a mount of the single file or a systemd credential. Give it the file's folder, and restart it."

// fileStatus is how the tenants file stands to what is running.
type fileStatus struct {
	State   api.FileState
	Changes []api.SettingChange
	Faults  []api.SettingFault

	noReload    api.Reason
	anotherCopy bool
}

func (a *app) fileStatus(ctx context.Context, c *connection, d api.Diagnostics) fileStatus {
	s := fileStatus{State: d.TenantsFile, noReload: d.Reload.Reason}
	a.explain(ctx, c, &s)
	return s
}

func (s fileStatus) summary() string {
	switch {
	case s.State == api.FileCurrent:
		return "It is what is running."
	case s.anotherCopy:
		return anotherCopy
	case s.State == api.FileDiffers && s.noReload != "":
		return "It differs from what is running. Restart the service."
	case s.State == api.FileDiffers:
		return `It differs from what is running. Run "anteroom reload".`
	case s.State == api.FileRefused:
		return "It differs from what is running, and has faults or needs a restart."
	}
	return `The service cannot tell whether it is what is running. Run "anteroom doctor" on its machine.`
}

func (s fileStatus) details() []string {
	lines := changeLines(s.Changes)
	for _, f := range s.Faults {
		lines = append(lines, f.Where+": "+f.Problem)
	}
	return lines
}

func changeLines(changes []api.SettingChange) (lines []string) {
	for _, c := range changes {
		lines = append(lines, strings.TrimSuffix(c.Tenant+"/"+c.Repository, "/")+": "+c.Change)
	}
	return lines
}
