//go:build !linux && !darwin

package checkout

import (
	"errors"
	"os"
)

const canFlushAll, canExchange = false, false

const noWait = 0

func writeOut(file *os.File) error { return file.Sync() }

func flushAll(*tree) error { return errors.ErrUnsupported }

func exchangeAt(*os.File, string, *os.File, string) error { return errors.ErrUnsupported }
