package layout

import "strings"

// Opened gives the same string for all paths that some file system opens as the same one.
func Opened(path string) string {
	names := strings.Split(path, "/")
	for i, name := range names {
		names[i] = openedName(name)
	}
	return strings.Join(names, "/")
}
