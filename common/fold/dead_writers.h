/* What becomes of the events that a dead writer left unfinished.
 *
 * Such an event is OPEN, INTENT or LEFT (store/log/event.h). What is on disk decides how it ends:
 *
 *   done       It took effect, and history has the bytes already.
 *   live       It is done, and history takes the live file as its result.
 *   cancelled  It changed nothing.
 *   failed     It changed nothing, but its group lacks a member.
 *   spoiled    It failed and the live file shows it, so recovery puts the earlier one back.
 *
 * The event's way of writing picks a table, and the first row that fits decides. An event is
 * "overtaken" if a later one has changed its path, so that the live file says nothing of it.
 *
 *   A deletion, a symlink or a folder
 *   N1  It is overtaken, or the name is as it was meant to be.                        done
 *   N2  Otherwise.                                                                    cancelled
 *
 *   A staged save. Its staged file is first moved to aside/, and offered to recovery if whole.
 *   S1  The rename happened, and history's copy is sound.                             done
 *   S2  The rename happened after an fsync, and the live file is the one it renamed.  live
 *   S3  It was to come with a renamed folder.                                         cancelled
 *   S4  Otherwise.                                                                    failed
 *
 *   A temp file that a raw system call was to rename
 *   T1  A file in its folder has its inode. The event takes that file's name.         done
 *   T2  Otherwise.                                                                    cancelled
 *
 *   The announcement of a change in a spool that has been given up (spooled_writers.h)
 *   If its own writer has given it up and gone on, that writer may be alive, and a failed one is
 *   marked lost.
 *   A1  It is of a file for history, and the drainer had not begun to log it.         failed
 *   A2  Otherwise.                                                                    cancelled
 *
 *   A save in place. What a program wrote survives a plain kill, so it is undone only on proof.
 *   P1  It reached its intent, is overtaken or left no trace, and the copy is sound.  done
 *   P2  It is overtaken, or left no trace.                                            cancelled
 *   P3  It reached its intent, and the live file is what it announced.                live
 *   P4  It only appended, or the program had fsynced it.                              live
 *   P5  Another program went on with it, and there was no good file before;
 *       but not if its writer left it cut, and then failed.                           live
 *   P6  The host went down while it was open, and the earlier bytes were copied.      spoiled
 *   P7  The live file is proven broken.                                               spoiled
 *   P8  Otherwise.                                                                    live
 *
 *   Nothing of a background save was synced, so after a power cut its name may hold anything.
 *   Unless it is cancelled it goes through this table as well, even if its writer called it done.
 *   First, a done one whose copy is not sound becomes failed. One that was done and ends as
 *   failed or spoiled is marked lost, if its host went down.
 *   B1  It is overtaken, spoiled already, or only appended.                           as it is
 *   B2  The live file is the last one that is known to be done.                       as it is
 *   B3  The live file has its hash.                                                   live
 *   B4  It is not done, and the live file is whole and newer.                         live
 *   B5  It is done, and the live file is whole and newer.                             as it is
 *   B6  It is not done, and the live file is the one that it found.                   as it is
 *   B7  The file is gone, and the writer exited. A power cut leaves no exit record.   as it is
 *   B8  Otherwise.                                                                    spoiled
 *
 * The outcome is added to the writer's log, so that every later fold agrees. No live file changes,
 * except that one comes back from under a placeholder (spool/placeholders.h).
 */
#pragma once

#include "fold/logs.h"

int dead_writers_resolve(struct history *history, struct logs *logs);
