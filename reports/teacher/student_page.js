async function studentPage(get, at) { return {title: at.student}; }
