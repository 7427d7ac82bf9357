package config

// Decryption says how input files are decrypted, and who must have signed them.
type Decryption struct {
	// Key is the private key, in ASCII armor. Several may follow each other.
	Key Secret `json:"key,omitzero" yaml:"key"`
	// Passphrase unlocks the key, or files that were encrypted with a passphrase alone.
	Passphrase Secret `json:"passphrase,omitzero" yaml:"passphrase"`
	// Signer is the public key, in ASCII armor, that must have signed each file. Several may follow each other.
	Signer string `json:"signer,omitzero" yaml:"signer" form:"public_key"`
}

// Encryption says for whom output files are encrypted, and who signs them.
type Encryption struct {
	// Recipient is the public key, in ASCII armor, of whoever may read the files. Several may follow each other.
	Recipient string `json:"recipient,omitzero" yaml:"recipient" form:"public_key"`
	// Key is a private key, in ASCII armor, that signs the files.
	Key Secret `json:"key,omitzero" yaml:"key"`
	// Passphrase unlocks the key.
	Passphrase Secret `json:"passphrase,omitzero" yaml:"passphrase"`
}
