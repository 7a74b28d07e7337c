//go:build !linux

package config

import (
	"io/fs"
	"os"
)

func hasWriter(*os.File) (has, known bool) { return false, false }

func isDeleted(fs.FileInfo) bool { return false }

func modeAllows(string) bool { return false }
