package cli

import (
	"errors"
	"slices"
	"strings"

	"anteroom/config"
	"anteroom/config/textfile"
)

func (a *app) readEnvFile() error {
	if a.envFile == "" {
		return nil
	}
	fromFile, err := config.ReadEnvFile(a.envFile)
	a.environ = append(fromFile, a.environ...)
	return err
}

// getenv returns a variable, trimmed.
func (a *app) getenv(name string) string {
	for _, entry := range slices.Backward(a.environ) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// readSecret reads a file that holds one credential, however an editor saved it.
// It never quotes the path, which may be the credential given by mistake.
func readSecret(source, path string) (string, error) {
	text, err := readText(source, path)
	return strings.TrimSpace(text), err
}

// readText is readSecret without trimming, so that lines keep their numbers.
func readText(source, path string) (string, error) {
	content, err := textfile.Read(path)
	if errors.Is(err, textfile.ErrNotText) {
		return "", misuse("the file of %s %w", source, err)
	}
	if err != nil {
		return "", misuse("%s does not name a file that can be read", source)
	}
	if strings.TrimSpace(string(content)) == "" {
		return "", misuse("the file of %s is empty", source)
	}
	return string(content), nil
}
