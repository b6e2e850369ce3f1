// Package cloud lets sink.Open read datasets on S3, Google Cloud Storage and
// Azure Blob Storage. Import it for that effect alone. It links the three SDKs.
package cloud

import _ "github.com/stagescan/stagescan/internal/store/cloud" // registers the schemes
