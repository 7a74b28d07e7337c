package layout

import "anteroom/service/internal/auth/pathset"

// DeclaredPaths is what the skills or instructions scope covers once its manifest, at file, has
// some content. It checks no more than it must: a proposal is judged with the whole repository.
func DeclaredPaths(file string, content []byte) (pathset.Set, error) {
	m := manifest{file: file}
	_, err := readJSON(func(string) ([]byte, bool, error) { return content, true, nil }, file, &m)
	return m.paths(), err
}
