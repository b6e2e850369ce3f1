package config

import (
	"errors"
	"io"
	"os"

	"github.com/stagescan/stagescan/internal/usertext"
)

const maxTextBytes = 1 << 20

// ReadText returns a file of rules as UTF-8, the only encoding that survives JSON.
func ReadText(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, maxTextBytes+1))
	if err != nil {
		return "", err
	}
	if len(data) > maxTextBytes {
		return "", errors.New("larger than 1 MiB")
	}
	return usertext.Decode(data)
}
