package manifest

import "io/fs"

// Access says who may read a dataset's rows on local disk.
type Access struct {
	// Chosen is the mode that the user asked for, or 0 to follow the logs.
	Chosen fs.FileMode `json:"chosen,omitempty"`
	// Withheld has the permission bits of the group, of others, or of both, if they may not read some log that
	// has rows.
	Withheld fs.FileMode `json:"withheld,omitempty"`
}

// WithheldBy returns the bits of those who may not read a file of this mode.
func WithheldBy(mode fs.FileMode) (withheld fs.FileMode) {
	if mode&0o040 == 0 {
		withheld |= 0o070
	}
	if mode&0o004 == 0 {
		withheld |= 0o007
	}
	return withheld
}

// Mode returns the mode, before the umask, of a file that also holds rows of logs that withhold these bits.
func (a Access) Mode(withheld fs.FileMode) fs.FileMode {
	if a.Chosen != 0 {
		return a.Chosen
	}
	return 0o666 &^ (a.Withheld | withheld)
}
