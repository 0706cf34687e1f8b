// Modules are numbered in order. By default their names are hashed, and one name holds the folder of the build, so a
// collision would give other code in some folders.
module.exports = { optimization: { moduleIds: "natural" } };
