// The host runs `oploader-worker PLUGIN FOLDER FIELD=VALUE...`, with a word for each member of OplBuild and for each
// item of its lists. The worker writes each field of the plugin's reply to a file of that name in FOLDER/kReplyFolder,
// and last of all the status.
#pragma once

namespace opl {

constexpr const char* kReplyFolder = "opl-reply";
constexpr const char* kStatusField = "status";

}  // namespace opl
