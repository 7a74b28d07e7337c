package checkout

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

// identify has to open the file, as a FileInfo lacks the time of its last change.
// The time of its creation stands in for an inode.
func identify(p entry) (changed int64, inode uint64) {
	if !p.info.Mode().IsRegular() {
		return 0, 0
	}
	file, err := p.dir.Open(p.name)
	if err != nil {
		return 0, 0
	}
	defer file.Close()
	// FILE_BASIC_INFO
	var basic struct {
		created, accessed, written, changed int64
		attributes, _                       uint32
	}
	err = windows.GetFileInformationByHandleEx(windows.Handle(file.Fd()), windows.FileBasicInfo, (*byte)(unsafe.Pointer(&basic)), uint32(unsafe.Sizeof(basic)))
	if err != nil || basic.changed == 0 {
		return 0, 0
	}
	at := windows.Filetime{LowDateTime: uint32(basic.changed), HighDateTime: uint32(basic.changed >> 32)}
	return at.Nanoseconds(), uint64(basic.created)
}
